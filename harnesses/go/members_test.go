// What bridge writes for each package. The markers give way to its functions, constants and types, and to the cases.
package subject

import bridgereflect "reflect"

// SETUP

var bridgeKnown map[string]interface{}

func bridgeMembers() map[string]interface{} {
	if bridgeKnown == nil {
		bridgeKnown = map[string]interface{}{
			// MEMBERS
		}
	}
	return bridgeKnown
}

func bridgeCases() []func() []bridgereflect.Value {
	return []func() []bridgereflect.Value{
		// CASES
	}
}
