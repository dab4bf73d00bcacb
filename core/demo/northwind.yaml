search:
  products:
    query: |
      MATCH (s:Supplier)-[:SUPPLIES]->(p:Product)-[:PART_OF]->(c:Category)
      RETURN p.productID AS productID, p.productName AS product, c.categoryName AS category,
             c.description AS description, s.companyName AS supplier
