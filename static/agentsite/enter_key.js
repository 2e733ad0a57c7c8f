// Whether a key sends what is in a message box. A phone has no Shift+Enter, so there Enter breaks the line.
export function sends(event) {
  // Safari ends a composition before its Enter.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return false;
  return event.ctrlKey || event.metaKey || !matchMedia("(pointer: coarse)").matches;
}
