# Tenants are cluster-scoped, so every operator that watches them sees every test's.
- {group: demo.example.com, version: v1alpha1, kind: Light, role: light,
   finalizer: {name: demo.example.com/cleanup, role: cleanup}}
- {group: demo.example.com, version: v1alpha1, kind: Heavy, playbook: playbooks/heavy.yml}
- {group: demo.example.com, version: v1alpha1, kind: Tenant, role: cluster}
