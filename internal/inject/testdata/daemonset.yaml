apiVersion: v1
kind: List
items:
    -   apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: node-agent, namespace: kube-system}
        spec:
            selector: {matchLabels: {app: node-agent}}
            template:
                metadata: {labels: {app: node-agent}}
                spec:
                    hostNetwork: true
                    serviceAccountName: node-agent
                    initContainers:
                    -   name: install
                        image: registry.example.com/node-agent:v1
                    containers:
                    -   name: node-agent
                        image: registry.example.com/node-agent:v1
                        volumeMounts:
                        -   {name: host, mountPath: /host}
                        -   {name: logs, mountPath: /host/var/log/, subPath: agent}
                    -   name: policy
                        image: registry.example.com/policy:v1
                    volumes:
                    -   {name: host, hostPath: {path: /opt}}
                    -   {name: logs, hostPath: {path: /var/log}}
