echo 'Hello, World!' > hello.txt
