// The baseline: as fast as Go's standard library makes this job. It only fills the default, and
// never decodes oldObject.
//
// Usage: tuned ADDRESS CERTIFICATE KEY
package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"log"
	"net/http"
	"os"
	"strconv"
	"sync"
)

type review struct {
	Request struct {
		UID    jsontext.Value `json:"uid"`
		Object struct {
			Status struct {
				AppMetrics struct {
					ServiceMetrics []struct {
						Failure *string `json:"avgServiceFailure"`
					} `json:"serviceMetrics"`
				} `json:"appMetrics"`
			} `json:"status"`
		} `json:"object"`
	} `json:"request"`
}

type buffers struct {
	body         bytes.Buffer
	patch, reply []byte
}

// The API server sends neither, and the search for them takes time.
var options = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

var pool = sync.Pool{New: func() any { return new(buffers) }}

func mutate(writer http.ResponseWriter, request *http.Request) {
	scratch := pool.Get().(*buffers)
	defer pool.Put(scratch)
	scratch.body.Reset()
	var asked review
	if _, err := scratch.body.ReadFrom(request.Body); err != nil || json.Unmarshal(scratch.body.Bytes(), &asked, options) != nil {
		http.Error(writer, "malformed review", http.StatusBadRequest)
		return
	}

	patch, separator := scratch.patch[:0], byte('[')
	for index, entry := range asked.Request.Object.Status.AppMetrics.ServiceMetrics {
		if entry.Failure == nil {
			patch = append(append(patch, separator), `{"op":"add","path":"/status/appMetrics/serviceMetrics/`...)
			patch = append(strconv.AppendInt(patch, int64(index), 10), `/avgServiceFailure","value":"0"}`...)
			separator = ','
		}
	}
	reply := append(scratch.reply[:0], `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"allowed":true,"uid":`...)
	reply = append(reply, asked.Request.UID...)
	if len(patch) > 0 {
		patch = append(patch, ']')
		reply = append(reply, `,"patchType":"JSONPatch","patch":"`...)
		reply = append(base64.StdEncoding.AppendEncode(reply, patch), '"')
	}
	reply = append(reply, "}}"...)
	scratch.patch, scratch.reply = patch, reply

	writer.Header().Set("Content-Type", "application/json")
	writer.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	_, _ = writer.Write(reply)
}

func main() {
	log.Fatal(http.ListenAndServeTLS(os.Args[1], os.Args[2], os.Args[3], http.HandlerFunc(mutate)))
}
