package main

func wireMicroVM(*host) error { return nil }
