package main

func wireContainers(*host) error { return nil }
