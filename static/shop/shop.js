// All that the shop's pages do for the chat. The tag in templates/shop/base.html does the rest.
async function chatToken() {
  const response = await fetch("/shop/chat-token/");
  if (!response.ok) throw new Error(`The shop answered ${response.status}.`);
  return response.text(); // Empty if nobody is signed in.
}

function start() {
  Agentsite.identify(chatToken);
  document.getElementById("open-chat")?.addEventListener("click", () => Agentsite.open());
  document.getElementById("sign-out")?.addEventListener("submit", () => Agentsite.signOut());
}

window.Agentsite ? start() : addEventListener("agentsite:ready", start);
