package main

func wireBroker(*host) error { return nil }
