Schema: olm.semver
GenerateMajorChannels: true
Stable:
  Bundles:
  - Image: example.com/lamp-bundle:v1.0.0
  - Image: example.com/lamp-bundle:v1.0.1
  - Image: example.com/lamp-bundle:v1.1.0
