resources:
- ../base
namePrefix: prod-
patches:
- path: memory.yaml
