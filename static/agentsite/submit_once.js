// For a form that ends an attempt: the second of two requests would say that it had failed.
let isSent = false;
addEventListener("submit", (event) => (isSent ? event.preventDefault() : (isSent = true)));
addEventListener("pageshow", () => (isSent = false));
