# For `admitd schema`: the fields' descriptions, under the name of the map or list that holds them.
CodecoApp:
  spec: The services of an application that CODECO schedules, and what they need.
  status: What ACM, CODECO's operator, has measured.
spec:
  appName: The application that these services belong to. Several objects may share one.
  qosClass: The quality of service that the application asks for.
  securityClass: How secure the nodes that run it must be.
  complianceClass: The compliance that it asks for, as High, Medium or Low.
  appEnergyLimit: A limit on its use of energy, as a percentage in quotes.
  appFailureTolerance: How much failure it tolerates, as High, Medium, Low or a percentage.
  performanceProfile: What its placement should favour, such as Greenness.
  codecoapp-msspec: Its services, each of which becomes one Pod.
codecoapp-msspec:
  serviceName: Unique in the application, of lowercase letters, digits and '-'. It becomes part of the Pod's name.
  nwbandwidth: The bandwidth that the service needs, in Mbit/s.
  nwlatency: The latency that the service tolerates, in milliseconds.
  podspec: The service's Pod, written as a Pod's spec.
  serviceChannels: The network channels from this service to others.
serviceChannels:
  channelName: Of lowercase letters, digits and '-'. One is generated if it is empty.
  serviceClass: BESTEFFORT or ASSURED.
  otherService: The service at the other end.
  advancedChannelSettings: What the channel needs of the network.
otherService:
  appName: The application that the other service belongs to.
  serviceName: The other service's serviceName.
  port: One of the other service's container ports.
advancedChannelSettings:
  minBandwidth: The least bandwidth, in bit/s, such as "5M".
  bandwidth: The name of minBandwidth in newer releases of CODECO.
  frameSize: The size of a frame, in bytes.
  sendInterval: The time between frames, in seconds. CODECO caps it at 10 ms.
  maxDelay: The longest delay, in seconds.
podspec:
  activeDeadlineSeconds: How long the Pod may run before it is ended.
  affinity: The nodes and Pods that it should run near to, or away from.
  automountServiceAccountToken: Whether its containers get the service account's token.
  containers: The containers that run side by side. There must be at least one.
  dnsConfig: Name servers, search domains and options to add to the resolver's.
  dnsPolicy: Whose resolver it uses, as ClusterFirst, ClusterFirstWithHostNet, Default or None.
  enableServiceLinks: Whether the namespace's Services appear as environment variables.
  ephemeralContainers: For debugging a running Pod. A new Pod cannot have any.
  hostAliases: Lines to add to /etc/hosts.
  hostIPC: Whether it shares the node's IPC namespace.
  hostNetwork: Whether it shares the node's network.
  hostPID: Whether it sees the node's processes.
  hostUsers: False gives it a user namespace of its own.
  hostname: Its host name, in place of the Pod's name.
  hostnameOverride: The whole host name that its processes see, with no effect on DNS.
  imagePullSecrets: The Secrets with credentials for its images' registries.
  initContainers: Containers that start in turn, before the others.
  nodeName: The node to run on, which bypasses the scheduler.
  nodeSelector: Labels that its node must have.
  os: The operating system that it needs.
  overhead: What its runtime takes beside the containers. The RuntimeClass sets this.
  preemptionPolicy: Whether it may evict Pods of lower priority, as PreemptLowerPriority or Never.
  priority: The number that its PriorityClass sets.
  priorityClassName: The PriorityClass that ranks it against other Pods.
  readinessGates: Further conditions that must hold before it counts as ready.
  resourceClaims: Devices to reserve, which its containers refer to by name.
  resources: Requests and limits for all its containers together.
  restartPolicy: When a container that has ended starts again, as Always, OnFailure or Never.
  runtimeClassName: The RuntimeClass that runs it.
  schedulerName: The scheduler that places it.
  schedulingGates: It is not scheduled until all of these are removed.
  securityContext: The user, groups and confinement of all its containers.
  serviceAccount: The old name of serviceAccountName.
  serviceAccountName: The account that it acts as.
  setHostnameAsFQDN: Whether its host name includes its domain.
  shareProcessNamespace: Whether its containers see each other's processes.
  subdomain: The headless Service under whose name it is found in DNS.
  terminationGracePeriodSeconds: How long it has to stop before it is killed.
  tolerations: The taints of nodes that do not keep it away.
  topologySpreadConstraints: How evenly it and its like are spread over nodes or zones.
  volumes: Storage that its containers can mount, by name.
containers: &container
  args: Arguments, in place of the image's CMD. Put numbers in quotes.
  command: The program, in place of the image's ENTRYPOINT. No shell reads it.
  env: Environment variables. Put numbers and words such as yes in quotes.
  envFrom: ConfigMaps and Secrets whose keys all become environment variables.
  image: The image to run, as registry/path:tag.
  imagePullPolicy: When the image is fetched, as Always, IfNotPresent or Never.
  lifecycle: What runs just after it starts, and just before it stops.
  livenessProbe: A test whose failure restarts it.
  name: A DNS label that no other container of the Pod has.
  ports: The ports that it listens on. A channel's port should be one of these.
  readinessProbe: A test whose failure keeps traffic away from it.
  resizePolicy: Whether a change of its CPU or memory restarts it.
  resources: The CPU, memory and other resources that it requests, and its limits.
  restartPolicy: Its own policy, in place of the Pod's. Always makes an init container a sidecar.
  restartPolicyRules: Exit codes after which it restarts whatever its policy.
  securityContext: Its user, capabilities and confinement, which override the Pod's.
  startupProbe: A test that must pass once before the other probes begin.
  stdin: Whether its standard input stays open.
  stdinOnce: Whether its standard input closes when the first client leaves.
  terminationMessagePath: The file in which it can say why it ended.
  terminationMessagePolicy: File, or FallbackToLogsOnError to use the end of its log too.
  tty: Whether it gets a terminal.
  volumeDevices: The Pod's volumes that it sees as block devices.
  volumeMounts: The Pod's volumes that it sees as folders or files.
  workingDir: The folder that it starts in.
initContainers: *container
