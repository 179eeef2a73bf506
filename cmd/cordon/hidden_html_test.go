package main

import "testing"

func TestAPageKeepsWhatItsStylesMayShow(t *testing.T) {
	u := wasmOnly(t)
	path := u.Write("a.html", `<style>
		section { display: none }
		section[data-state="open"], :checked + .tab, .menu:hover section { display: block }
		[data-secret] { display: none }
		.faint { color: snow }
		</style>
		<section data-state=open>Opened.</section><section data-state=shut>Shut.</section>
		<input type=radio><section class=tab>In a tab.</section><div class=menu><section>In a menu.</section></div>
		<p data-secret>Secret.<p class=faint>Faint.<p style="color:#F4F4F4">Fainter.`)
	output := u.Run("parse", path)
	mustHave(t, output.OK(), "Opened.", "In a tab.", "In a menu.")
	mustLack(t, output.Stdout, "Shut", "Secret", "Faint")
	mustHave(t, output.Stderr, "left out hidden text")
	mustHave(t, u.Run("parse", "--include-hidden", path).OK(), "Shut.", "Secret.", "Faint.", "Fainter.")
}
