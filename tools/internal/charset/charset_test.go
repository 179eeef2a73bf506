package charset

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var samples = []struct {
	encoding encoding.Encoding
	texts    []string
}{
	{unicode.UTF8BOM, []string{"naïve ☃"}},
	{unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), []string{"a,b\n1,𐌲\n", "名前"}},
	{unicode.UTF16(unicode.BigEndian, unicode.UseBOM), []string{"a,b\n1,𐌲\n"}},
	{unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), []string{"a,b\n1,é\n", "имя,город\nИван,Тверь\n"}},
	{unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), []string{"a,b\n1,é\n"}},
	{utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), []string{"a,𐌲"}},
	{utf32.UTF32(utf32.BigEndian, utf32.UseBOM), []string{"a,𐌲"}},
	{charmap.Windows1252, []string{
		"café", "Müller", "£5", "5 €", "it’s", "25°C", "Größe;Straße", "São João, informação", "¿Qué año?", "ÉCOLE", "MÜLLER",
		"José,Søren,François,Jürgen,Åsa,Núñez", "très élevé, première", "perché è così, più città", "Þór og Guðrún á Íslandi",
		"“quoted” – dash…", "m² ± 3 µm", "Zoë", "Ærø", "à", "N° 1 – 1ª", "Hämäläinen,Jyväskylä,Töölö",
	}},
	{charmap.Macintosh, []string{"Müller,Köln,Größe,José,café"}},
	{charmap.CodePage850, []string{"Müller,Köln,Größe,José,café"}},
	{charmap.Windows1250, []string{"Łódź,Gdańsk,Wrocław,Częstochowa", "Příliš žluťoučký kůň úpěl", "Győr és Hódmezővásárhely, tűz, erő"}},
	{charmap.ISO8859_2, []string{"Zażółć gęślą jaźń, książka, środa"}},
	{charmap.Windows1254, []string{"Ayşe Yılmaz,İstanbul,Muğla,Çağrı"}},
	{charmap.Windows1251, []string{"имя,город\nИван,Москва", "Привет", "ИВАНОВ ПЕТР", "Київ, Україна"}},
	{charmap.KOI8R, []string{"Привет, как твои дела сегодня?"}},
	{charmap.CodePage866, []string{"Привет, как твои дела сегодня?"}},
	{charmap.Windows1253, []string{"Όνομα,Πόλη\nΓιώργος,Αθήνα\nΜαρία,Θεσσαλονίκη"}},
	{charmap.Windows1255, []string{"שלום עולם, מה שלומך היום? אני גר בתל אביב"}},
	{charmap.Windows1256, []string{"الاسم,المدينة\nمحمد,القاهرة"}},
	{charmap.Windows874, []string{"ชื่อ,เมือง\nสมชาย,กรุงเทพมหานคร"}},
	{japanese.ShiftJIS, []string{"商品,価格\nりんご,100", "東京", "鈴木,札幌", "ｽｽﾞｷ ｲﾁﾛｳ,振込", "表示,能力"}},
	{japanese.EUCJP, []string{"これは日本語の文章です。"}},
	{japanese.ISO2022JP, []string{"これは日本語の文章です。"}},
	{simplifiedchinese.GBK, []string{"姓名,城市\n张伟,深圳", "今天天气很好，我们去公园散步。"}},
	{traditionalchinese.Big5, []string{"姓名,城市\n陳志明,高雄", "今天天氣很好，我們去公園散步。"}},
	{korean.EUCKR, []string{"이름,도시\n홍길동,대전", "오늘 날씨가 좋습니다."}},
}

func TestDetectedEncodingGivesTheTextBack(t *testing.T) {
	for _, sample := range samples {
		for _, text := range sample.texts {
			// The repeats cross the edges of chunks at many offsets.
			for _, want := range []string{text, strings.Repeat(text+"\n", 3*chunkSize/len(text))} {
				data, err := sample.encoding.NewEncoder().Bytes([]byte(want))
				if err != nil {
					t.Fatal(text, err)
				}
				found := DetectFile(bytes.NewReader(data), int64(len(data)))
				if got := string(found.Decode(data)); got != want || Detect(data) != found {
					t.Errorf("%q (%d bytes) in %v: taken for %s, %.40q", text, len(data), sample.encoding, found.Name, got)
				}
			}
		}
	}
}

func TestFirstForeignByteLateInTheFile(t *testing.T) {
	data := append(bytes.Repeat([]byte("plain,ascii\n"), 50_000), "Ren\xe9e,1\n"...)
	if got := DetectFile(bytes.NewReader(data), int64(len(data))); got != Windows1252 {
		t.Errorf("got %s", got.Name)
	}
}

func TestMixedEncodings(t *testing.T) {
	data := []byte("Zoë,Köln\nRen\xe9e,Paris\n")
	if got := string(Detect(data).Decode(data)); got != "Zoë,Köln\nRenée,Paris\n" {
		t.Errorf("got %q", got)
	}
}

func TestResolveOverrulesFalseClaims(t *testing.T) {
	for _, c := range []struct{ declared, data, want string }{
		{"iso-8859-1", "café", "café"},
		{"utf-8", "caf\xe9", "café"},
		{"utf-16", "café", "café"},
		{"koi8-r", "\xc4\xc1", "да"},
		{"nonsense", "caf\xe9", "café"},
	} {
		if got := string(Resolve(Named(c.declared), []byte(c.data)).Decode([]byte(c.data))); got != c.want {
			t.Errorf("%q declared %s: got %q", c.data, c.declared, got)
		}
	}
}

func TestNamed(t *testing.T) {
	for label, want := range map[string]string{
		"UTF-8": "UTF-8", " Shift_JIS ": "Shift-JIS", "x-sjis": "Shift-JIS", "cp932": "Shift-JIS", "ISO-8859-15": "ISO-8859-15",
		"iso_8859-1": "Windows-1252", "windows-1251": "Windows-1251", "ks_c_5601-1987": "EUC-KR", "IBM866": "CP866",
	} {
		if got := Named(label); got == nil || got.Name != want {
			t.Errorf("Named(%q) = %v, want %s", label, got, want)
		}
	}
	if got := Named("utf-7"); got != nil {
		t.Errorf("Named(utf-7) = %s", got.Name)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\x00\xd8"))
	f.Add([]byte("\x96\xbc\x91O,\xe9"))
	f.Fuzz(func(t *testing.T, data []byte) {
		found := Detect(data)
		if text := found.Decode(data); !bytes.Equal(text, bytes.ToValidUTF8(text, nil)) {
			t.Errorf("%s gives invalid UTF-8: %q", found.Name, text)
		}
	})
}
