package main

func wireAudit(*host) error { return nil }
