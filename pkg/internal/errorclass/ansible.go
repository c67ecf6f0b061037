package errorclass

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// An ansibleResult is the part of a task's result that says why it failed. Modules are free to choose the types.
type ansibleResult struct {
	Failed any `json:"failed"`
	Msg    any `json:"msg"`
	RC     any `json:"rc"`
	// Status is HTTP's, from the k8s and uri modules.
	Status       any    `json:"status"`
	ModuleStderr string `json:"module_stderr"`
	// Results are those of a loop's items.
	Results []ansibleResult `json:"results"`
}

// OfAnsible returns the class of the failed task whose result, in JSON, starts the input.
func OfAnsible(result io.Reader) string {
	var r ansibleResult
	_ = json.NewDecoder(result).Decode(&r) // what does not decode has the class Other
	return r.class()
}

func (r *ansibleResult) class() string {
	for _, item := range r.Results {
		if item.Failed == true {
			return item.class()
		}
	}
	// A module that crashed has a status of its own, and the cause at the end of its traceback.
	if class := Of(r.ModuleStderr[max(len(r.ModuleStderr)-512, 0):]); class != Other {
		return class
	}
	if rc, _ := r.RC.(float64); rc >= 1 && rc <= 255 {
		return exit(uint64(rc))
	}
	// The message can tell a quota from RBAC, which share a status.
	if class := Of(fmt.Sprint(r.Msg)); class != Other {
		return class
	}
	status, _ := r.Status.(float64)
	if status == http.StatusUnprocessableEntity {
		return "invalid"
	}
	return Of(http.StatusText(int(status)))
}
