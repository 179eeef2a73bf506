// Tidy is an ordinary program that knows nothing of Cordon. It sorts the words after a file's first.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
)

func main() {
	data, err := os.ReadFile(os.Args[1])
	words := strings.Fields(string(data))
	if err != nil || len(words) < 2 {
		log.Fatal("no words: ", err)
	}
	slices.Sort(words[1:])
	line := strings.Join(words[1:], ", ")
	if err := errors.Join(os.WriteFile("/tmp/draft", []byte(line), 0o600), os.Mkdir("/out/sorted", 0o700), os.Rename("/tmp/draft", "/out/sorted/words.txt")); err != nil {
		log.Fatal(err)
	}
	fmt.Println(line)
}
