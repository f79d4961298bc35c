# A table outlives the sandbox, so each epoch works in a schema that no other can see.
set -e
schema=EVAL_$INSPECT_COCO_RUN_ID
snow sql -q "
  CREATE SCHEMA $schema;
  CREATE TABLE $schema.ORDERS (REGION TEXT, AMOUNT INT, STATUS TEXT);
  INSERT INTO $schema.ORDERS VALUES
    ('EU', 10, 'paid'), ('EU', 5, 'paid'), ('US', 7, 'paid'), ('US', 90, 'refunded');"
echo "$schema" > schema.txt
