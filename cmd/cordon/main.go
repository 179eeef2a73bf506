// Command cordon runs an agent's tool calls, each in a fresh sandbox.
package main

func main() {}
