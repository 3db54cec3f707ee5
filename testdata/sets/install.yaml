apiVersion: v1
kind: Service
metadata:
  name: widget-webhook-service
  namespace: widget-system
spec:
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: widget-validation
webhooks:
- name: widgets.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service:
      name: webhook-service
      namespace: widget-system
