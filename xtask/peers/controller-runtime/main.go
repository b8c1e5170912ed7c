// What most teams would write: a typed defaulter on controller-runtime. It only fills the default.
//
// Usage: controller-runtime ADDRESS CERTIFICATE KEY
package main

import (
	"context"
	"log"
	"net/http"
	"os"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

type channel struct {
	ChannelName  string `json:"channelName,omitempty"`
	OtherService struct {
		AppName     string `json:"appName,omitempty"`
		ServiceName string `json:"serviceName,omitempty"`
		Port        int    `json:"port,omitempty"`
	} `json:"otherService"`
	Settings map[string]string `json:"advancedChannelSettings,omitempty"`
}

type service struct {
	ServiceName string         `json:"serviceName,omitempty"`
	PodSpec     corev1.PodSpec `json:"podspec"`
	Channels    []channel      `json:"serviceChannels"`
}

type serviceMetrics struct {
	ServiceName string `json:"serviceName,omitempty"`
	PodName     string `json:"podName,omitempty"`
	NodeName    string `json:"nodeName,omitempty"`
	ClusterName string `json:"clusterName,omitempty"`
	CPU         string `json:"avgServiceCpu,omitempty"`
	Memory      string `json:"avgServiceMemory,omitempty"`
	Failure     string `json:"avgServiceFailure,omitempty"`
}

type nodeMetrics struct {
	NodeName string `json:"nodeName,omitempty"`
	CPU      string `json:"avgNodeCpu,omitempty"`
	Memory   string `json:"avgNodeMemory,omitempty"`
}

// CodecoApp has the fields that the benchmark sends.
type CodecoApp struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		AppName  string    `json:"appName,omitempty"`
		Services []service `json:"codecoapp-msspec,omitempty"`
	} `json:"spec"`
	Status struct {
		AppMetrics struct {
			NumPods        int              `json:"numPods,omitempty"`
			ServiceMetrics []serviceMetrics `json:"serviceMetrics,omitempty"`
		} `json:"appMetrics"`
		NodeMetrics []nodeMetrics `json:"nodeMetrics,omitempty"`
	} `json:"status"`
}

// DeepCopyObject copies what Default changes, which is less work than generated code does.
func (app *CodecoApp) DeepCopyObject() runtime.Object {
	copied := *app
	copied.Status.AppMetrics.ServiceMetrics = append([]serviceMetrics(nil), app.Status.AppMetrics.ServiceMetrics...)
	return &copied
}

type defaulter struct{}

func (defaulter) Default(_ context.Context, app *CodecoApp) error {
	entries := app.Status.AppMetrics.ServiceMetrics
	for index := range entries {
		if entries[index].Failure == "" {
			entries[index].Failure = "0"
		}
	}
	return nil
}

func main() {
	runtimelog.SetLogger(logr.Discard())
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(schema.GroupVersion{Group: "codeco.he-codeco.eu", Version: "v1alpha1"}, &CodecoApp{})
	webhook := admission.WithDefaulter[*CodecoApp](scheme, defaulter{})
	log.Fatal(http.ListenAndServeTLS(os.Args[1], os.Args[2], os.Args[3], webhook))
}
