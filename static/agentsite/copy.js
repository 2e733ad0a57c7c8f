// Copy buttons. Each copies the element before it.
document.addEventListener("click", async ({ target }) => {
  if (!target.dataset.copied) return;
  const text = target.previousElementSibling;
  // Without HTTPS there is no clipboard, and the text is left selected.
  getSelection().selectAllChildren(text);
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(text.textContent);
  target.dataset.label ??= target.textContent;
  target.textContent = target.dataset.copied;
  setTimeout(() => (target.textContent = target.dataset.label), 2000);
});
