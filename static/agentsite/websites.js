// A website's page in the console: making a large logo fit.
import "./copy.js";

const LOGO_PIXELS = 84; // Three times the size at which it is shown, and small enough even for a photograph.

document.querySelector("[name=upload]").addEventListener("change", async ({ target }) => {
  const [file] = target.files;
  if (!file || file.size <= target.dataset.most) return;
  // What cannot be drawn is sent as it is, and the server says what is wrong with it.
  const image = await createImageBitmap(file).catch(() => null);
  if (!image) return;
  const scale = Math.min(1, LOGO_PIXELS / Math.max(image.width, image.height));
  const canvas = new OffscreenCanvas(Math.ceil(image.width * scale), Math.ceil(image.height * scale));
  Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" }).drawImage(image, 0, 0, canvas.width, canvas.height);
  const smaller = new DataTransfer();
  smaller.items.add(new File([await canvas.convertToBlob()], file.name));
  target.files = smaller.files;
  target.dispatchEvent(new Event("input", { bubbles: true }));
});
