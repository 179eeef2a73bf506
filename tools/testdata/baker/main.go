// Baker makes a salad itself, and asks for its native form for any other dish.
package main

import "github.com/cordon/cordon/guest/sdk"

func init() {
	sdk.Handle(func(call *sdk.Call) error {
		if dish := call.Arg("dish"); dish != "salad" {
			return sdk.NeedsNative("%s wants an oven", dish)
		}
		_, err := call.Write([]byte("tossed"))
		return err
	})
}

func main() {}
