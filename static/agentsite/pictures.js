// Pictures in the chat. They are fetched by script, since a website's frame has no cookies.
const fetched = new Map();

// An address that an <img> can show. A page that is drawn again fetches nothing twice.
export function pictureAt(address) {
  if (!fetched.has(address)) {
    const fetching = place.fetch(address).then(async (response) => {
      if (!response.ok) throw new Error(response.statusText);
      return URL.createObjectURL(await response.blob());
    });
    fetching.catch(() => fetched.delete(address));
    fetched.set(address, fetching);
  }
  return fetched.get(address);
}

export const image = (src) => Object.assign(new Image(), { src, alt: "" });

customElements.define("file-picture", class extends HTMLElement {
  connectedCallback() {
    // Without it there is still the file's name, and its link.
    pictureAt(this.dataset.address).then((src) => this.replaceChildren(image(src)), () => {});
  }
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-enlarges]");
  const small = button?.querySelector("img");
  if (!small) return;
  const dialog = document.getElementById("picture");
  dialog.querySelector("h2").textContent = button.ariaLabel;
  dialog.querySelector("div").replaceChildren(image(small.src));
  dialog.showModal();
});
