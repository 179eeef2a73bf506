// Chores is an ordinary program that does what its argument names, through Go's library.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"time"
)

func main() {
	switch os.Args[1] {
	case "panic":
		panic("spilt")
	case "refuse":
		log.Fatal("not today")
	}
	err := errors.Join(os.MkdirAll("/work/a/b", 0o700), os.WriteFile("/work/a/b/c", []byte("c"), 0o600))
	fresh, statErr := os.Stat("/work/a/b/c")
	err = errors.Join(err, statErr, os.Chtimes("/work/a/b/c", time.Time{}, time.Unix(86400, 0)))
	dated, statErr := os.Stat("/work/a/b/c")
	if err = errors.Join(err, statErr, os.RemoveAll("/work/a")); err != nil {
		log.Fatal(err)
	}
	left, err := os.ReadDir("/work")
	fmt.Println(time.Since(fresh.ModTime()) < time.Hour, dated.ModTime().Unix(), len(left), err, os.Environ())
}
