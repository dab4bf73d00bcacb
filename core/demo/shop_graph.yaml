description: >-
  The invented food wholesaler as a graph, for questions on what connects customers,
  products and suppliers.
search:
  products:
    query: |
      MATCH (s:Supplier)-[:SUPPLIES]->(p:Product)-[:PART_OF]->(c:Category)
      RETURN p.productID AS productID, p.productName AS product, p.description AS description,
             c.categoryName AS category, s.companyName AS supplier
verified:
  - questions:
      - what is bought together with {product}
      - products bought together with {product}
      - what else is in orders with {product}
    slots: {product: Product.productName}
    example: {product: Ember Chipotle Paste}
    query: |
      MATCH (p:Product {productName: $product})<-[:ORDERS]-(o:Order)-[:ORDERS]->(other:Product)
      WHERE other <> p
      WITH other, count(DISTINCT o) AS shared_orders
      RETURN other.productName AS product, shared_orders
      ORDER BY shared_orders DESC, product

  - questions:
      - who supplies {product}
      - which supplier does {product} come from
      - supplier of {product}
    slots: {product: Product.productName}
    example: {product: Acorn Ham}
    query: |
      MATCH (s:Supplier)-[:SUPPLIES]->(:Product {productName: $product})
      RETURN s.companyName AS supplier, s.city AS city, s.country AS country

  - questions:
      - which customers depend on {supplier}
      - who buys products from {supplier}
      - which customers buy products from {supplier}
    slots: {supplier: Supplier.companyName}
    example: {supplier: Fogbank Orchards}
    query: |
      MATCH (:Supplier {companyName: $supplier})-[:SUPPLIES]->(:Product)
            <-[l:ORDERS]-(o:Order)<-[:PURCHASED]-(c:Customer)
      WITH c, count(DISTINCT o) AS orders,
           round(sum(l.unitPrice * l.quantity * (1 - l.discount)), 2) AS revenue
      RETURN c.companyName AS customer, orders, revenue
      ORDER BY revenue DESC, customer

  - questions:
      - which customers buy the same products as {customer}
      - customers similar to {customer}
      - who buys like {customer}
    slots: {customer: Customer.companyName}
    example: {customer: Chinook Wind Deli}
    query: |
      MATCH (c:Customer {companyName: $customer})-[:PURCHASED]->(:Order)-[:ORDERS]->(p:Product)
      WITH DISTINCT c, p
      MATCH (p)<-[:ORDERS]-(:Order)<-[:PURCHASED]-(other:Customer)
      WHERE other <> c
      WITH other, count(DISTINCT p) AS shared_products
      RETURN other.companyName AS customer, shared_products
      ORDER BY shared_products DESC, customer
