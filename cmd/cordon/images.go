package main

func wireImages(*host) error { return nil }
