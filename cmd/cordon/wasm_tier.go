package main

func wireWasm(*host) error { return nil }
