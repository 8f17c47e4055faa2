import { beforeAll, expect, test } from "vitest";
import { codeOf } from "../support/client.js";
import { describeBoth, postgresDatabase, testPostgres } from "../support/databases.js";
import { at, networkEvent, nodeEvent, range } from "../support/events.js";
import { retire } from "../support/retire.js";
import { startService } from "../support/service.js";

const MANY = range(120).map((n) => `NOWHERE-${n}`);

describeBoth("lists of ids", (newDatabase) => {
  let service;
  let admin;
  beforeAll(async () => {
    const keys = { ADMIN_KEYS: "admin", TENANT_READ_KEYS: "T=bound" };
    service = await startService({ ...(await newDatabase()), ...keys });
    admin = service.as("admin");
    await admin.ingest(
      nodeEvent("Café Mug", 5, 1),
      nodeEvent("Café Mug", 5, 1, { deliveryMethod: "PICK" }),
      nodeEvent("CAFE-MAT", 5, 1, { shipNode: "Łódź", deliveryMethod: "PICK" }),
      nodeEvent("Smørrebrød", 5, 1, { shipNode: "LEEDS-2" }),
      nodeEvent("Smørrebrød", 5, 1, { shipNode: "YORK", tenantId: "T", deliveryMethod: "DEL" }),
      networkEvent("Mug Tree", 5, 1, { distributionGroupId: "LEEDS" }),
      nodeEvent("Mug Tree", 1, 1),
      nodeEvent("Mug Tree", 1, 1, { shipNode: "CLOSED" }),
      nodeEvent("Mug Tree", 1, 1, { tenantId: "T" }),
    );
    await retire(admin, at(2), {});
  });
  const list = async (field, client = admin) =>
    (await client.query(`{ ${field} { items } }`)).items;

  test.each([
    ["shipNodes", ["LEEDS", "LEEDS-2", "YORK", "Łódź"]],
    ['shipNodes(contains: "leeds")', ["LEEDS", "LEEDS-2"]],
    ['shipNodes(contains: "lodz")', ["Łódź"]],
    ["distributionGroupIds", ["LEEDS"]],
    ['distributionGroupIds(contains: "york")', []],
    ["deliveryMethods", ["DEL", "PICK", "SHP"]],
    ['productIds(contains: "cafe")', ["CAFE-MAT", "Café Mug"]],
    ['productIds(contains: "CAFE\u0301")', ["CAFE-MAT", "Café Mug"]],
    ['productIds(contains: "smorrebrod")', ["Smørrebrød"]],
    ['productIds(contains: "cafa")', []],
  ])("%s", async (field, expected) => {
    expect(await list(field)).toEqual(expected);
  });

  test.each(["shipNodes", "deliveryMethods"])("%s has pages", async (field) => {
    const [first, ...rest] = await list(field);
    const page = await admin.query(`{ ${field}(first: 1) { items pageInfo { endCursor } } }`);
    expect(page.items).toEqual([first]);
    expect(await list(`${field}(after: "${page.pageInfo.endCursor}")`)).toEqual(rest);
    expect(codeOf(await admin.request(`{ ${field}(after: "?") { items } }`))).toBe(
      "BAD_USER_INPUT",
    );
  });

  test("a tenant does not get a location where only others still have records", async () => {
    expect(await list("shipNodes", service.as("bound"))).toEqual(["YORK"]);
    const products = 'productIds(shipNodes: ["LEEDS", "YORK"])';
    expect(await list(products, service.as("bound"))).toEqual(["Smørrebrød"]);
  });

  test.each([
    [["LEEDS"], "", ["Café Mug"]],
    [[], "", []],
    [["YORK", "LEEDS-2", "LEEDS"], "", ["Café Mug", "Smørrebrød"]],
    [["YORK", "LEEDS-2", "LEEDS"], "first: 1", ["Café Mug"]],
    [["YORK", "LEEDS"], 'prefix: "S"', ["Smørrebrød"]],
    [
      ["YORK", "LEEDS"],
      `after: "${Buffer.from("Café Mug").toString("base64url")}"`,
      ["Smørrebrød"],
    ],
    [["YORK"], 'distributionGroupIds: ["LEEDS"]', ["Mug Tree", "Smørrebrød"]],
    [["YORK", "Łódź"], 'filter: { deliveryMethods: ["pick"] }', ["CAFE-MAT"]],
    [null, 'filter: { deliveryMethods: ["pick"] }', ["CAFE-MAT", "Café Mug"]],
    [null, 'filter: { tenantId: "" }', ["CAFE-MAT", "Café Mug", "Mug Tree", "Smørrebrød"]],
  ])("the products at %j, with %j, by any index", async (nodes, rest, expected) => {
    for (const shipNodes of [nodes, nodes && [...nodes, ...MANY]]) {
      for (const contains of ["", "m"]) {
        const args = `shipNodes: ${JSON.stringify(shipNodes)}, contains: "${contains}", ${rest}`;
        expect(await list(`productIds(${args})`)).toEqual(expected);
      }
    }
  });

  test("records are searched by their product's id", async () => {
    for (const index of ["", 'shipNodes: ["LEEDS"]', 'productIds: ["Café Mug", "CAFE-MAT"]']) {
      const { items } = await admin.query(
        `{ nodeAvailability(productIdContains: "mug cafe", ${index}) { items { productId } } }`,
      );
      expect(items).toEqual([{ productId: "Café Mug" }, { productId: "Café Mug" }]);
    }
  });

  test("the longest search is answered, and a longer one refused", async () => {
    const search = (length) =>
      admin.request(
        `{ productIds(contains: "${"o".repeat(255)} ${"a".repeat(length)}") { items } }`,
      );
    expect(await search(245)).toEqual({ data: { productIds: { items: [] } } });
    expect(codeOf(await search(246))).toBe("LIMIT_EXCEEDED");
  });
});

testPostgres("accents are ignored in a SQL_ASCII database too", async () => {
  const options = "TEMPLATE template0 ENCODING SQL_ASCII LOCALE 'C'";
  const service = await startService(await postgresDatabase({ options }));
  await service.ingest(nodeEvent("Crème", 1, 1), nodeEvent("Cràme", 1, 1));
  expect((await service.query('{ productIds(contains: "creme") { items } }')).items).toEqual([
    "Crème",
  ]);
});

describeBoth("a page's validUntil", (newDatabase) => {
  test("is when a window next adds one of its records or takes one away", async () => {
    const service = await startService(await newDatabase(), () => Date.parse(at(10)));
    const stepping = (id, quantity, steps, data = {}) => {
      const futureAvailability = Object.entries(steps).map(([second, availableQuantity]) => ({
        fromTs: at(Number(second)),
        availableQuantity,
      }));
      return nodeEvent(id, 1, quantity, { futureAvailability, ...data });
    };
    await service.ingest(
      stepping("A", 9, { 5: 0, 60: 3 }),
      stepping("B", 0, {}),
      stepping("C", 9, { 20: 8, 40: 0 }),
      stepping("D", 9, { 30: 0 }, { shipNode: "YORK" }),
      nodeEvent("E", 1, 0, { currentAvailability: { toTs: at(90), availableQuantity: 9 } }),
    );
    const read = (args) =>
      service.query(`{ nodeAvailability(${args}) { validUntil pageInfo { endCursor } } }`);
    const { endCursor } = (await read("inStock: false, first: 1")).pageInfo;
    const cases = {
      "inStock: false": at(30),
      'inStock: false, shipNodes: ["LEEDS"]': at(40),
      'inStock: false, productIds: ["A", "B"]': at(60),
      'inStock: false, productIdContains: "c"': at(40),
      'inStock: false, filter: { tenantId: "T" }': null,
      "inStock: false, first: 1": at(60),
      [`inStock: true, maxQuantity: 5, after: "${endCursor}"`]: null,
      "inStock: true, maxQuantity: 8": at(20),
      "known: false": at(90),
      "first: 100": null,
    };
    for (const [args, expected] of Object.entries(cases)) {
      expect([args, (await read(args)).validUntil]).toEqual([args, expected]);
    }
  });
});
