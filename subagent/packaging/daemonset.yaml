# rdma-snmpd on every node, answering SNMP on the node's address. Name your image twice below, and
# make the Secret first:
#   kubectl create secret generic rdma-snmp --from-file=snmp.conf
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: rdma-snmp
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: rdma-snmp
  template:
    metadata:
      labels:
        app.kubernetes.io/name: rdma-snmp
    spec:
      # Counters and link events are in the host's network namespace.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      automountServiceAccountToken: false
      # A node that is tainted for a fault is the one to watch.
      tolerations:
        - operator: Exists
      securityContext:
        runAsUser: 4791
        runAsGroup: 4791
        fsGroup: 4791
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # The kubelet makes the state folder for root, and fsGroup doesn't apply to a hostPath.
        - name: own-state
          image: rdma-snmp
          command: [chown, "4791:4791", /var/lib/rdma-snmp]
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [CHOWN]
          volumeMounts:
            - {name: state, mountPath: /var/lib/rdma-snmp}
      containers:
        - name: rdma-snmpd
          image: rdma-snmp
          # On IPv6 nodes, write [$(HOST_IP)]. Any further setting is a flag here.
          args: ["--listen=$(HOST_IP):$(SNMP_PORT)"]
          env:
            - name: HOST_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.hostIP
            - name: SNMP_PORT
              value: "1161"
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: sysfs, mountPath: /host/sys, readOnly: true}
            - {name: state, mountPath: /var/lib/rdma-snmp}
            - {name: credentials, mountPath: /etc/rdma-snmp, readOnly: true}
      volumes:
        - name: sysfs
          hostPath: {path: /sys, type: Directory}
        # Not the package's folder, whose owner is another user.
        - name: state
          hostPath: {path: /var/lib/rdma-snmp-container, type: DirectoryOrCreate}
        - name: credentials
          secret:
            secretName: rdma-snmp
            defaultMode: 0440
