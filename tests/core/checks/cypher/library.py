"""A small graph with what Northwind lacks: namesakes, timestamps, and two ways between labels."""

LIBRARY = (
    """
    CREATE (ann:Member {id: 1, name: 'Ann Lee', city: 'Leeds', joined: '2024-01-31 09:00:00'}),
      (other:Member {id: 2, name: 'Ann Lee', city: 'Leeds', joined: '2024-02-01 10:00:00'}),
      (bo:Member {id: 3, name: 'Bo Williams', city: 'York', joined: '2024-01-05 11:00:00'}),
      (cy:Member {id: 4, name: 'Cy Park', city: 'York', joined: '2024-03-05 12:00:00'}),
      (emma:Book {title: 'Emma', grade: 'A+', pages: 400}),
      (dune:Book {title: 'Dune', grade: 'B', pages: 600}),
      (kim:Book {title: 'Kim', grade: 'B', pages: 300}),
      (north:Branch {name: 'North'}), (south:Branch {name: 'South'}),
      (novel:Genre {name: 'Novel'}), (scifi:Genre {name: 'Sci-Fi'}),
      (ann)-[:BORROWED {at: datetime('2024-07-01T10:00:00Z')}]->(emma),
      (ann)-[:BORROWED {at: datetime('2024-07-31T15:00:00Z')}]->(dune),
      (other)-[:BORROWED {at: datetime('2024-07-10T10:00:00Z')}]->(emma),
      (other)-[:BORROWED {at: datetime('2024-08-02T10:00:00Z')}]->(kim),
      (bo)-[:BORROWED {at: datetime('2024-07-11T10:00:00Z')}]->(emma),
      (bo)-[:BORROWED {at: datetime('2024-07-12T10:00:00Z')}]->(dune),
      (bo)-[:BORROWED {at: datetime('2024-07-13T10:00:00Z')}]->(kim),
      (cy)-[:REVIEWED {stars: 4}]->(emma),
      (ann)-[:KNOWS]->(bo),
      (ann)-[:JOINED]->(north), (bo)-[:JOINED]->(south),
      (north)-[:HOLDS]->(emma), (south)-[:HOLDS]->(dune),
      (emma)-[:IN_GENRE]->(novel), (dune)-[:IN_GENRE]->(scifi), (dune)-[:IN_GENRE]->(novel)
    """,
)
