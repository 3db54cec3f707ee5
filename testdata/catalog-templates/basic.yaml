schema: olm.template.basic
entries:
- schema: olm.package
  name: lamp
  defaultChannel: stable
- schema: olm.channel
  package: lamp
  name: stable
  entries:
  - name: lamp.v1.0.0
  - name: lamp.v1.1.0
    replaces: lamp.v1.0.0
- schema: olm.bundle
  image: example.com/lamp-bundle:v1.0.0
- schema: olm.bundle
  image: example.com/lamp-bundle:v1.1.0
