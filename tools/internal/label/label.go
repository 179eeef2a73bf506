// Package label spells the numbers of list items.
package label

import (
	"strconv"
	"strings"
)

// MaxSize bounds a whole label, whose pattern comes from the document and is repeated for each item.
const MaxSize = 256

// Number spells n in a format, named as in WordprocessingML. Any other format gives digits.
func Number(format string, n int) string {
	digits := strconv.Itoa(n)
	if format == "none" || format == "bullet" {
		return ""
	}
	if n < 1 || n > 3999 {
		return digits
	}
	switch format {
	case "decimalZero":
		return strings.Repeat("0", max(2-len(digits), 0)) + digits
	case "lowerLetter":
		return letters("abcdefghijklmnopqrstuvwxyz", n)
	case "upperLetter":
		return letters("ABCDEFGHIJKLMNOPQRSTUVWXYZ", n)
	case "russianLower":
		return letters("абвгдежзиклмнопрстуфхцчшщыэюя", n)
	case "russianUpper":
		return letters("АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ", n)
	case "lowerRoman":
		return strings.ToLower(roman(n))
	case "upperRoman":
		return roman(n)
	case "ordinal":
		if n%10 > 3 || n%100/10 == 1 {
			return digits + "th"
		}
		return digits + [...]string{"th", "st", "nd", "rd"}[n%10]
	case "cardinalText":
		return words(cardinals, "y", n)
	case "ordinalText":
		return words(ordinals, "ieth", n)
	case "decimalEnclosedCircle", "decimalEnclosedCircleChinese":
		return pick("①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳", n)
	case "ideographTraditional":
		return pick("甲乙丙丁戊己庚辛壬癸", n)
	case "aiueo", "aiueoFullWidth":
		return pick("アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン", n)
	case "ganada":
		return pick("가나다라마바사아자차카타파하", n)
	case "hebrew2":
		return pick("אבגדהוזחטיכלמנסעפצקרשת", n)
	case "chineseCounting", "chineseCountingThousand", "japaneseCounting", "taiwaneseCounting", "taiwaneseCountingThousand":
		return ideographs(n)
	}
	return digits
}

// letters counts as word processors do: after z come aa, bb and cc.
func letters(alphabet string, n int) string {
	all := []rune(alphabet)
	return strings.Repeat(string(all[(n-1)%len(all)]), (n-1)/len(all)+1)
}

func pick(sequence string, n int) string {
	if all := []rune(sequence); n <= len(all) {
		return string(all[n-1])
	}
	return strconv.Itoa(n)
}

func roman(n int) string {
	text := ""
	numerals := [...]string{"M", "CM", "D", "CD", "C", "XC", "L", "XL", "X", "IX", "V", "IV", "I"}
	for i, value := range [...]int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1} {
		text += strings.Repeat(numerals[i], n/value)
		n %= value
	}
	return text
}

const (
	cardinals = "One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve Thirteen Fourteen Fifteen " +
		"Sixteen Seventeen Eighteen Nineteen"
	ordinals = "First Second Third Fourth Fifth Sixth Seventh Eighth Ninth Tenth Eleventh Twelfth Thirteenth " +
		"Fourteenth Fifteenth Sixteenth Seventeenth Eighteenth Nineteenth"
)

func words(small, ending string, n int) string {
	if n < 20 {
		return strings.Fields(small)[n-1]
	}
	if n > 99 {
		return strconv.Itoa(n)
	}
	stem := [...]string{"Twent", "Thirt", "Fort", "Fift", "Sixt", "Sevent", "Eight", "Ninet"}[n/10-2]
	if n%10 == 0 {
		return stem + ending
	}
	return stem + "y-" + strings.ToLower(words(small, ending, n%10))
}

func ideographs(n int) string {
	if n > 99 {
		return strconv.Itoa(n)
	}
	digits := [...]string{"", "一", "二", "三", "四", "五", "六", "七", "八", "九"}
	switch n / 10 {
	case 0:
		return digits[n]
	case 1:
		return "十" + digits[n%10]
	}
	return digits[n/10] + "十" + digits[n%10]
}
