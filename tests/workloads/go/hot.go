// Spends its time in one method.
package main

type mixer struct{ state uint64 }

//go:noinline
func (m *mixer) stir(rounds int) {
	for i := 0; i < rounds; i++ {
		m.state = m.state*31 + uint64(i)
	}
}

func main() {
	new(mixer).stir(100000000)
}
