image: ""
act: ""
podAnnotations: {}
initContainers: []
volumes: []
