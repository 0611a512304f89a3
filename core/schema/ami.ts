type Lookup = (version: string) => string;

const al2023 =
  (variant: string): Lookup =>
  (version) =>
    `eks/optimized-ami/${version}/amazon-linux-2023/${variant}/recommended`;
const al2 =
  (variant: string): Lookup =>
  (version) =>
    `eks/optimized-ami/${version}/amazon-linux-2${variant}/recommended`;
const bottlerocket =
  (variant: string): Lookup =>
  (version) =>
    `bottlerocket/aws-k8s-${version}${variant}/latest`;
const windows =
  (year: number, edition: string): Lookup =>
  (version) =>
    `ami-windows-latest/Windows_Server-${year}-English-${edition}-EKS_Optimized-${version}`;

const LOOKUPS: Readonly<Record<string, Lookup>> = {
  AL2023_x86_64_STANDARD: al2023('x86_64/standard'),
  AL2023_x86_64_NVIDIA: al2023('x86_64/nvidia'),
  AL2023_x86_64_NEURON: al2023('x86_64/neuron'),
  AL2023_ARM_64_STANDARD: al2023('arm64/standard'),
  AL2023_ARM_64_NVIDIA: al2023('arm64/nvidia'),
  AL2_x86_64: al2(''),
  AL2_x86_64_GPU: al2('-gpu'),
  AL2_ARM_64: al2('-arm64'),
  BOTTLEROCKET_x86_64: bottlerocket('/x86_64'),
  BOTTLEROCKET_x86_64_FIPS: bottlerocket('-fips/x86_64'),
  BOTTLEROCKET_x86_64_NVIDIA: bottlerocket('-nvidia/x86_64'),
  BOTTLEROCKET_x86_64_NVIDIA_FIPS: bottlerocket('-nvidia-fips/x86_64'),
  BOTTLEROCKET_ARM_64: bottlerocket('/arm64'),
  BOTTLEROCKET_ARM_64_FIPS: bottlerocket('-fips/arm64'),
  BOTTLEROCKET_ARM_64_NVIDIA: bottlerocket('-nvidia/arm64'),
  BOTTLEROCKET_ARM_64_NVIDIA_FIPS: bottlerocket('-nvidia-fips/arm64'),
  WINDOWS_CORE_2019_x86_64: windows(2019, 'Core'),
  WINDOWS_FULL_2019_x86_64: windows(2019, 'Full'),
  WINDOWS_CORE_2022_x86_64: windows(2022, 'Core'),
  WINDOWS_FULL_2022_x86_64: windows(2022, 'Full'),
  WINDOWS_CORE_2025_x86_64: windows(2025, 'Core'),
  WINDOWS_FULL_2025_x86_64: windows(2025, 'Full'),
};

/** `CUSTOM` is EKS's AMI type for an image that the user supplies, so it has no SSM parameter to look up. */
export const AMI_TYPES: readonly string[] = [...Object.keys(LOOKUPS), 'CUSTOM'];

/** The public SSM parameter that holds the recommended AMI, if the type has one. */
export function amiParameter(amiType: string | undefined, kubernetesVersion: string): string | undefined {
  const lookup = amiType === undefined ? undefined : LOOKUPS[amiType];
  return lookup && `/aws/service/${lookup(kubernetesVersion)}/image_id`;
}
