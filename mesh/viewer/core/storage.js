// What this browser remembers between visits. Where storage is blocked, it lasts for the page.

const unsaved = new Map();

export function recall(name) {
  try {
    return localStorage.getItem(`mesh.${name}`);
  } catch {
    return unsaved.get(name) ?? null;
  }
}

export function remember(name, value) {
  try {
    if (value) localStorage.setItem(`mesh.${name}`, value);
    else localStorage.removeItem(`mesh.${name}`);
  } catch {
    unsaved.set(name, value);
  }
}
