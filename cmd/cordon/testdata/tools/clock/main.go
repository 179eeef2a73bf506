// Clock tells the time in a zone at one noon of UTC.
package main

import (
	"time"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/typed"
)

type input struct {
	Zone string `json:"zone"`
}

func run(_ *sdk.Call, in input) (string, error) {
	zone, err := time.LoadLocation(in.Zone)
	if err != nil {
		return "", err
	}
	return time.Date(2020, time.June, 1, 12, 0, 0, 0, time.UTC).In(zone).Format("15:04"), nil
}

func init() { typed.Handle(run) }

func main() {}
