# The Go baseline's job, as an OPA policy.
package system

patch := [operation |
	some index, entry in input.request.object.status.appMetrics.serviceMetrics
	not entry.avgServiceFailure
	operation := {
		"op": "add",
		"path": sprintf("/status/appMetrics/serviceMetrics/%d/avgServiceFailure", [index]),
		"value": "0",
	}
]

default change := {}

change := {"patchType": "JSONPatch", "patch": base64.encode(json.marshal(patch))} if count(patch) > 0

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": object.union({"uid": input.request.uid, "allowed": true}, change),
}
