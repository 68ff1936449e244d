exports.readers = {
  id: (message) => message.id,
  absent: (message) => message.absent,
  buyer: (message) => message.buyer.city,
  mail: ({ owner: { mail } }) => mail,
  seller: ({ seller: { phone } }) => phone,
  sku: (message) => message.lines.map((line) => line.sku)[0],
  price: (message) => message.lines.map((line) => line.price.toFixed())[0],
  parts: (message) => [...message.parts],
  coupon: (message) => (message.coupon ? message.coupon.code : "guarded"),
  gift: (message) => (message.gift?.wrap === undefined ? "guarded" : 1),
};

exports.write = (flag, userName) => {
  const base = { id: 1, secret: "s", gone: 1 };
  const { secret, ...shown } = base;
  const payload = { ...shown, userName, ...(flag && { note: secret }) };
  delete payload.gone;
  return JSON.stringify(Object.assign(payload, { extra: 1 }));
};
