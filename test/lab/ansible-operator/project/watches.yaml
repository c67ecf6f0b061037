- {group: demo.example.com, version: v1alpha1, kind: Light, role: light,
   finalizer: {name: demo.example.com/cleanup, role: cleanup}}
- {group: demo.example.com, version: v1alpha1, kind: Heavy, playbook: playbooks/heavy.yml}
