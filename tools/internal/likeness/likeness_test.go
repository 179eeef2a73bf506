package likeness

import "testing"

func TestEachPartMayDifferBySixteen(t *testing.T) {
	const grey uint32 = 0x808080
	for other, want := range map[uint32]bool{
		0x808080: true, 0x907090: true, 0xFF808080: true,
		0x918080: false, 0x806F80: false, 0x808091: false,
	} {
		if Within(grey, other, Limit) != want || Within(other, grey, Limit) != want {
			t.Errorf("%06X and %06X must be alike: %v", grey, other, want)
		}
	}
}
