description: >-
  An invented wholesaler of fine foods: customers, orders, products and suppliers.
  Revenue is unit_price * quantity * (1 - discount) of order_lines, without freight.
search:
  products:
    query: |
      SELECT p.product_id, p.product_name AS product, p.description,
             c.category_name AS category, s.company_name AS supplier
      FROM products AS p
      JOIN categories AS c ON c.category_id = p.category_id
      JOIN suppliers AS s ON s.supplier_id = p.supplier_id
verified:
  - questions:
      - top {n} products by revenue
      - what are the top {n} products by revenue
      - show me the top {n} products by revenue
      - which {n} products earn the most
      - top {n} products
    slots: {n: integer}
    example: {n: 5}
    query: |
      SELECT p.product_name AS product,
             ROUND(SUM(l.unit_price * l.quantity * (1 - l.discount)), 2) AS revenue
      FROM order_lines AS l
      JOIN products AS p ON p.product_id = l.product_id
      GROUP BY p.product_id, p.product_name
      ORDER BY revenue DESC, product
      LIMIT :n

  - questions:
      - orders from {customer}
      - show me the orders from {customer}
      - list the orders of {customer}
      - which orders has {customer} placed
    slots: {customer: customers.company_name}
    example: {customer: Maple Lantern Grocers}
    query: |
      SELECT o.order_id, o.order_date, o.shipped_date, t.revenue
      FROM orders AS o
      JOIN customers AS c ON c.customer_id = o.customer_id
      JOIN order_totals AS t ON t.order_id = o.order_id
      WHERE c.company_name = :customer
      ORDER BY o.order_date DESC, o.order_id DESC

  - questions:
      - revenue by month
      - monthly revenue
      - sales by month
      - revenue per month
      - show me revenue by month
    query: |
      SELECT strftime('%Y-%m', order_date) AS month, ROUND(SUM(revenue), 2) AS revenue
      FROM order_totals
      GROUP BY month
      ORDER BY month

  - questions:
      - how many customers do we have
      - how many customers are there
      - how many customers
      - number of customers
    query: |
      SELECT COUNT(*) AS customers FROM customers

  - questions:
      - which products are low on stock
      - products low on stock
      - low stock products
      - what do we need to reorder
    query: |
      SELECT product_name AS product, units_in_stock, reorder_level, units_on_order
      FROM products
      WHERE units_in_stock <= reorder_level AND NOT discontinued
      ORDER BY units_in_stock, product

  - questions:
      - top {n} customers by revenue
      - who are our top {n} customers
      - who are our {n} best customers
      - top {n} customers
    slots: {n: integer}
    example: {n: 5}
    query: |
      SELECT c.company_name AS customer, c.country, ROUND(SUM(t.revenue), 2) AS revenue
      FROM order_totals AS t
      JOIN customers AS c ON c.customer_id = t.customer_id
      GROUP BY c.customer_id, c.company_name, c.country
      ORDER BY SUM(t.revenue) DESC, customer
      LIMIT :n

  - questions:
      - customers in {country}
      - which customers are in {country}
      - who are our customers in {country}
      - customers from {country}
    slots: {country: customers.country}
    example: {country: Canada}
    query: |
      SELECT company_name AS customer, city, contact_name AS contact
      FROM customers
      WHERE country = :country
      ORDER BY customer

  - questions:
      - revenue by country
      - sales by country
      - revenue per country
      - which countries bring in the most revenue
    query: |
      SELECT c.country, ROUND(SUM(t.revenue), 2) AS revenue
      FROM order_totals AS t
      JOIN customers AS c ON c.customer_id = t.customer_id
      GROUP BY c.country
      ORDER BY SUM(t.revenue) DESC, c.country

  - questions:
      - revenue by category
      - sales by category
      - revenue per category
      - which categories earn the most
    query: |
      SELECT c.category_name AS category,
             ROUND(SUM(l.unit_price * l.quantity * (1 - l.discount)), 2) AS revenue
      FROM order_lines AS l
      JOIN products AS p ON p.product_id = l.product_id
      JOIN categories AS c ON c.category_id = p.category_id
      GROUP BY c.category_id, c.category_name
      ORDER BY revenue DESC, category

  - questions:
      - revenue last month
      - what was our revenue last month
      - how much did we sell last month
      - sales last month
    query: |
      SELECT COUNT(*) AS orders, ROUND(COALESCE(SUM(revenue), 0), 2) AS revenue
      FROM order_totals
      WHERE order_date >= date('now', 'localtime', 'start of month', '-1 month')
        AND order_date < date('now', 'localtime', 'start of month')

  - questions:
      - revenue in {year}
      - what was our revenue in {year}
      - how much did we sell in {year}
      - sales in {year}
    slots: {year: integer}
    example: {year: 2025}
    query: |
      SELECT COUNT(*) AS orders, ROUND(COALESCE(SUM(revenue), 0), 2) AS revenue
      FROM order_totals
      WHERE CAST(strftime('%Y', order_date) AS INTEGER) = :year

  - questions:
      - orders in the last {n} days
      - show me the orders of the last {n} days
      - which orders came in over the last {n} days
    slots: {n: integer}
    example: {n: 7}
    query: |
      SELECT t.order_id, t.order_date, c.company_name AS customer, t.revenue
      FROM order_totals AS t
      JOIN customers AS c ON c.customer_id = t.customer_id
      WHERE julianday(date('now', 'localtime')) - julianday(t.order_date) < :n
      ORDER BY t.order_date DESC, t.order_id DESC

  - questions:
      - which orders have not shipped
      - which orders have not shipped yet
      - which orders haven't shipped
      - unshipped orders
      - open orders
    query: |
      SELECT o.order_id, c.company_name AS customer, o.order_date, o.required_date
      FROM orders AS o
      JOIN customers AS c ON c.customer_id = o.customer_id
      WHERE o.shipped_date IS NULL
      ORDER BY o.order_date, o.order_id

  - questions:
      - how many orders do we have
      - how many orders are there
      - how many orders
      - number of orders
    query: |
      SELECT COUNT(*) AS orders FROM orders

  - questions:
      - which customers have never ordered
      - customers without orders
      - customers with no orders
      - who has never placed an order
    query: |
      SELECT c.company_name AS customer, c.country
      FROM customers AS c
      WHERE NOT EXISTS (SELECT 1 FROM orders AS o WHERE o.customer_id = c.customer_id)
      ORDER BY customer

  - questions:
      - products in {category}
      - which products are in {category}
      - products in the {category} category
    slots: {category: categories.category_name}
    example: {category: Seafood}
    query: |
      SELECT p.product_name AS product, p.unit_price, p.units_in_stock,
             CASE WHEN p.discontinued THEN 'discontinued' ELSE 'on sale' END AS status
      FROM products AS p
      JOIN categories AS c ON c.category_id = p.category_id
      WHERE c.category_name = :category
      ORDER BY product
