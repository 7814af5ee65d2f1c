// Applies the saved theme. It is a blocking script so that the other theme never flashes.

try {
  document.documentElement.dataset.theme = localStorage.getItem("mesh.theme") ?? "";
} catch {
  // With storage blocked, the system's theme applies.
}
