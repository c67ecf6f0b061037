package docgen

import "testing"

func TestReplace(t *testing.T) {
	const other = "<!-- generated: b -->\nkept\n<!-- end generated -->\n"
	table := NewTable("Key", "Meaning")
	table.Add(Code("a", "", "b"), "one | two\nthree")
	got, err := replace("# Page\n<!-- generated: a -->\nstale\n<!-- end generated -->\n"+other, "a", table.String())
	want := "# Page\n<!-- generated: a -->\n\n| Key | Meaning |\n| --- | --- |\n| `a`, `b` | one \\| two three |\n\n<!-- end generated -->\n" + other
	if got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	for _, page := range []string{other, "<!-- generated: a -->\n", "<!-- generated: a -->\nprose\n" + other} {
		if _, err := replace(page, "a", ""); err == nil {
			t.Errorf("replaced a region that %q does not mark", page)
		}
	}
}
