// +groupName=example.com
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

type KilnSpec struct {
	// +kubebuilder:validation:enum=Gas;Wood
	Fuel string `json:"fuel"`

	// +kubebuilder:default=true
	Vented bool `json:"vented,omitempty"`

	// +crdvet:ignore[go-duration-unchecked]
	Soak *metav1.Duration `json:"soak,omitempty"`
}

type Kiln struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KilnSpec `json:"spec"`
}
