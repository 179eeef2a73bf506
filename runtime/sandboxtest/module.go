package sandboxtest

var moduleCases []contractCase
