package charset

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// The guess is the encoding in which the sample is least surprising. Costs are rough bits.
const (
	asciiCost      = 5
	impossibleCost = 40
)

// language is a model of one language's text in one encoding.
type language struct {
	codePage int
	// prior is the cost of choosing this model at all.
	prior int
	// common and rare hold the letters beyond ASCII, in lower case.
	common, rare string
	// ownScript is set where words have no ASCII letters.
	ownScript bool

	// By byte, less 128: its cost, and what kind of character it is.
	cost [128]uint8
	kind [128]kind
}

type kind uint8

const (
	other kind = iota
	lower
	upper
	// symbol is out of place within a word.
	symbol
)

const (
	westernCommon, westernRare   = "áàâäãåæçéèêëíîïñóòôöøúüß", "ìõùûýÿðþœšž"
	cyrillicCommon, cyrillicRare = "оеаинтсрвлкмдпуі", "яыьгзбчйхжшюцщэфъёїєґўјљњћђџ"
	polish, czech                = "ąćęłńóśźż", "áčďéěíňóřšťúůýžľôä"
)

var languages = []*language{
	{codePage: 1252, common: westernCommon, rare: westernRare},
	{codePage: 10000, prior: 6, common: westernCommon, rare: westernRare},
	{codePage: 850, prior: 6, common: westernCommon, rare: westernRare},
	{codePage: 1250, prior: 6, common: polish},
	{codePage: 1250, prior: 6, common: czech},
	{codePage: 1250, prior: 8, common: "áéíóöőúüű"},
	{codePage: 1250, prior: 8, common: "čćšžđ"},
	{codePage: 1250, prior: 8, common: "ăâîşţ"},
	{codePage: 28592, prior: 8, common: polish},
	{codePage: 28592, prior: 8, common: czech},
	{codePage: 1254, prior: 6, common: "çğıöşüİ", rare: "âî"},
	{codePage: 1257, prior: 10, common: "ąčęėįšųūž"},
	{codePage: 1257, prior: 10, common: "āčēģīķļņšūž"},
	{codePage: 1251, prior: 4, ownScript: true, common: cyrillicCommon, rare: cyrillicRare},
	{codePage: 20866, prior: 8, ownScript: true, common: cyrillicCommon, rare: cyrillicRare},
	{codePage: 866, prior: 8, ownScript: true, common: cyrillicCommon, rare: cyrillicRare},
	{codePage: 1253, prior: 7, ownScript: true, common: "αοιετνηυρσςκπμλάίόέ", rare: "γδθχωφβξζψήύώϊϋ"},
	{codePage: 1255, prior: 7, ownScript: true, common: "יוהלמארתבשנםעד", rare: "חקכפסגטצזןךףץ"},
	{codePage: 1256, prior: 7, ownScript: true, common: "اليمونرتبةعدهس", rare: "فكقأحجشطصىخإزضذثغئءظؤآپچژگک،"},
	{codePage: 874, prior: 8, ownScript: true, common: "านรอกเงมยลวดทสตะั่้ิี", rare: "ปบคหแพขจไชใโำูุึื็์ศถณษธญภผซฉฟฐฮฝๆ๊๋ฤฏฎฒฑฬฆ"},
}

func init() {
	for _, l := range languages {
		for i, r := range codePages[l.codePage].high {
			l.cost[i], l.kind[i] = l.rate(r)
		}
	}
}

func (l *language) rate(r rune) (uint8, kind) {
	cost, k := uint8(15), lower
	switch small := unicode.ToLower(r); {
	case strings.ContainsRune(l.common, small) || strings.ContainsRune(l.common, r):
		if cost = 5; l.ownScript {
			cost = 4
		}
	case strings.ContainsRune(l.rare, small):
		if cost = 8; l.ownScript {
			cost = 6
		}
	case strings.ContainsRune("’–—\u00a0", r):
		return 4, other
	case strings.ContainsRune("€£°“”", r):
		return 4, symbol
	case strings.ContainsRune("´‘„…«»©®™§±×·•½¼¾²³µºª¿¡¥¢№", r):
		return 7, symbol
	case r == utf8.RuneError || unicode.IsControl(r):
		return impossibleCost, symbol
	case !unicode.IsLetter(r):
		return 14, symbol
	}
	if unicode.IsUpper(r) {
		cost, k = cost+1, upper
	}
	return cost, k
}

// price returns the cost of a sample, or any cost of at least limit.
func (l *language) price(sample []byte, limit int) int {
	total, run := l.prior, 0
	var last, beforeLast kind
	for i := 0; i < len(sample) && total < limit; i++ {
		c, k := sample[i], other
		switch {
		case c >= utf8.RuneSelf:
			total, k = total+int(l.cost[c&0x7f]), l.kind[c&0x7f]
		case c-'a' < 26:
			total, k = total+asciiCost, lower
		case c-'A' < 26:
			total, k = total+asciiCost, upper
		default:
			total += asciiCost
		}
		foreign, afterForeign := c >= utf8.RuneSelf, run > 0
		inWord, afterLetter := k == lower || k == upper, last == lower || last == upper
		if foreign {
			run++
		} else {
			run = 0
		}
		switch {
		case !foreign && !afterForeign:
		case k == upper && last == lower, last == symbol && inWord && (beforeLast == lower || beforeLast == upper):
			total += 8
		case l.ownScript && inWord && afterLetter && foreign != afterForeign:
			total += 8
		case k == upper && last == upper && foreign: // A word in capitals pays once.
			total--
		case !l.ownScript && run > 2:
			total += 6
		case !l.ownScript && run == 2:
			total += 2
		}
		if !foreign && afterForeign && afterLetter && !inWord && beforeLast != lower && beforeLast != upper {
			total += 3 // A letter on its own.
		}
		last, beforeLast = k, last
	}
	return total
}

// ideographic is a model of Chinese, Japanese or Korean text in one encoding.
type ideographic struct {
	codePage, prior int
	// Lead bytes from first to last start the everyday characters.
	first, last byte
	// frequent holds some of the commonest.
	frequent string
	kana     bool
}

const frequentKanji = "日本人年月大中一会国名前東京都田山時間出分上下行事者生社業者部長金品数学電話番号住所県市区町村齢氏商価格合計円佐藤太郎子木高"

var ideographics = []ideographic{
	{932, 3, 0x88, 0x98, frequentKanji, true},
	{51932, 7, 0xB0, 0xCF, frequentKanji, true},
	{936, 4, 0xB0, 0xD7, "的一是不了在人有我他这个们中来上大为和国地到以说时要就出会可也你对生能而子那得于着下自之年过发后作里用道行所然家种事成方多经么去法学如都同现当没动面起看定天分还进好小部其些主样理心本前开但因只从想实日月名姓号数量价格金额市省区北京海司公品产电话址龄别男女王李张三城文", false},
	{950, 6, 0xA4, 0xC6, "的一是不了在人有我他這個們中來上大為和國地到以說時要就出會可也你對生能而子那得於著下自之年過發後作裡用道行所然家種事成方多經麼去法學如都同現當沒動面起看定天分還進好小部其些主樣理心本前開但因只從想實日月名姓號數量價格金額市縣區北台臺司公品產電話址齡別男女王李張陳城文", false},
	{949, 6, 0xB0, 0xC8, "이다는의에을가하고지한로기서은를사도리자어대시인나수일아정부적으해상구전제주보있그들니라장국원게만소과여성동습요스것내면화경조합위학우연문비신공계모세없개용관회미무중선명름번호김박최울산영민철희금액년월날짜품격량안녕", false},
}

func (m *ideographic) price(sample []byte, limit int) int {
	d := decoder{Charset: codePages[m.codePage]}
	total, afterLetter := m.prior, false
	var decoded []byte
	for i := 0; i < len(sample) && total < limit; {
		lead := sample[i]
		if lead < utf8.RuneSelf {
			if afterLetter = lead|0x20-'a' < 26; afterLetter && i > 0 && sample[i-1] >= utf8.RuneSelf {
				total += 4
			}
			total += asciiCost
			i++
			continue
		}
		size := min(2, len(sample)-i)
		if m.codePage == 932 && lead >= 0xA1 && lead <= 0xDF {
			size = 1
		}
		decoded, _ = d.decode(decoded[:0], sample[i:i+size], true)
		r, _ := utf8.DecodeRune(decoded)
		switch {
		case r == utf8.RuneError:
			total += impossibleCost
		case size == 1: // Half-width katakana.
			total += 7
		case r >= 0x3041 && r <= 0x30FF && m.kana, r >= 0x3000 && r <= 0x3011, r >= 0xFF01 && r <= 0xFF1F:
			total += 7
		case strings.Contains(m.frequent, string(decoded)):
			total += 8
		// The two encodings that extend EUC put their rare characters before a low second byte.
		case lead >= m.first && lead <= m.last && (sample[i+1] >= 0xA1 || m.codePage == 932 || m.codePage == 950):
			total += 12
		default:
			total += 18
		}
		if afterLetter {
			total += 6
		}
		i, afterLetter = i+size, false
	}
	return total
}

func likeliest(sample []byte) *Charset {
	best, lowest := 0, 1<<30
	for _, l := range languages {
		if cost := l.price(sample, lowest); cost < lowest {
			best, lowest = l.codePage, cost
		}
	}
	for i := range ideographics {
		if cost := ideographics[i].price(sample, lowest); cost < lowest {
			best, lowest = ideographics[i].codePage, cost
		}
	}
	return codePages[best]
}
