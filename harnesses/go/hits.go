// Notes which probes have run.
package subject

import bridgesync "sync"

var (
	bridgeHits     = map[int]bool{}
	bridgeHitsLock bridgesync.Mutex
)

// The probes call it. bridge: keep
func bridgeHit(probe int) bool {
	bridgeHitsLock.Lock()
	defer bridgeHitsLock.Unlock()
	bridgeHits[probe] = true
	return true
}

// The probes of conditions call it. bridge: keep
func bridgeDecided(probe int, value bool) bool {
	if value {
		probe++
	}
	return bridgeHit(probe) && value
}

func bridgeTakeHits() []int {
	bridgeHitsLock.Lock()
	defer bridgeHitsLock.Unlock()
	probes := []int{}
	for probe := range bridgeHits {
		probes = append(probes, probe)
		delete(bridgeHits, probe)
	}
	return probes
}
