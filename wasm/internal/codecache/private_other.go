//go:build !unix

package codecache

// makePrivate relies on the access list that the folder inherits from the user's profile.
func makePrivate(string) error { return nil }
