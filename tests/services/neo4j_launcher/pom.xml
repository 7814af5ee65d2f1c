<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the Neo4j Community engine for the tests. It is GPL and never ships with the product. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>jurymesh.tests</groupId>
  <artifactId>neo4j-launcher</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.neo4j</groupId>
      <artifactId>neo4j</artifactId>
      <version>5.26.30</version>
    </dependency>
  </dependencies>
</project>
